config:
  access:
    sso: {user_header: X-Forwarded-Email, groups_header: X-Forwarded-Groups, from: [127.0.0.1], admin_groups: [platform]}
server:
  authProxy:
    image: registry.example.com/oauth2-proxy:7
    args: [--http-address=:4180, --upstream=http://127.0.0.1:4381]
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
