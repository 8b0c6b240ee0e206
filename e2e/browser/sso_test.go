//go:build e2e

package browser_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// startIdentityProvider signs in whichever of its two users is clicked. The code that it issues is that user's name.
func startIdentityProvider(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	rig.Check(t, err)
	encode, mux := base64.RawURLEncoding.EncodeToString, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/login","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys"}`, server.URL)
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"RSA","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
	})
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for _, user := range []string{"ann", "bob"} {
			fmt.Fprintf(w, `<a href="%s?%s">%s</a> `, r.FormValue("redirect_uri"), url.Values{"code": {user}, "state": {r.FormValue("state")}}.Encode(), user)
		}
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		user := r.FormValue("code")
		claims := fmt.Appendf(nil, `{"iss":%q,"aud":"stopscope","exp":%d,"sub":%q,"preferred_username":%[3]q,"email":"%[3]s@example.com","email_verified":true,"groups":["staff",%[4]q]}`,
			server.URL, time.Now().Add(time.Hour).Unix(), user, map[string]string{"ann": "platform", "bob": "sales"}[user])
		signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
		digest := sha256.Sum256([]byte(signed))
		signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"dummy","token_type":"Bearer","expires_in":3600,"id_token":"%s.%s"}`, signed, encode(signature))
	})
	return server.URL
}

// startBehindSSO follows the manual's recipe, and returns the environment of sso.test.js.
func startBehindSSO(t *testing.T, binary string) []string {
	const senderToken, viewerToken = "dummy-token-of-a-sender", "dummy-token-of-a-viewer"
	dir, front, signOn := t.TempDir(), rig.FreeAddress(t), rig.FreeAddress(t)
	save := func(name, text string) string {
		rig.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	api := httptest.NewServer(http.HandlerFunc(echoAPI))
	t.Cleanup(api.Close)
	save("laptops.txt", senderToken)
	save("viewers.txt", viewerToken)
	access := strings.Replace(rig.Snippet(t, "access.md", "Access", "yaml"), "tokens:\n", "tokens:\n    - {name: wall, role: viewer, file: viewers.txt}\n", 1)
	exporter := rig.StartExporter(t, binary, api.URL, "STOPSCOPE_CONFIG="+save("stopscope.yaml", access), "STOPSCOPE_WEB_EXTERNAL_URL=http://"+front+"/stopscope")

	onLoopback := strings.NewReplacer("https://ops.example.com", "http://"+front, "https://login.example.com", startIdentityProvider(t),
		"http://127.0.0.1:4381", exporter.WebURL, "127.0.0.1:4180", signOn)
	rig.StartServer(t, "http://"+signOn+"/ping", nil, append([]string{
		"oauth2-proxy", "--http-address=" + signOn, "--client-id=stopscope", "--client-secret=dummy", "--cookie-secret=dummy-of-16-byte", "--cookie-secure=false",
	}, strings.Fields(onLoopback.Replace(rig.Snippet(t, "recipes.md", "Single sign-on", "sh")))...)...)
	rig.StartServer(t, "http://"+front+"/direct/-/ready", nil, "nginx", "-p", dir, "-e", "stderr", "-c", save("nginx.conf", fmt.Sprintf(`
		daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			server { listen %s; %s location /direct/ { proxy_pass %s/stopscope/; } }
		}`, front, onLoopback.Replace(rig.Snippet(t, "recipes.md", "Single sign-on", "nginx")), exporter.WebURL)))
	return []string{"UI_URL=http://" + front, "PROXY_URL=" + exporter.ProxyURL, "SENDER_TOKEN=" + senderToken, "VIEWER_TOKEN=" + viewerToken}
}
