#!/bin/sh
# Runs the Alertmanager command that it is given, and sends alerts to the URLs in .env.
# Alertmanager reads no variables, so they go into the first receiver of a copy of its configuration.
set -eu

# quoted VARIABLE URL prints the URL as a YAML string.
quoted() {
	case $2 in
	http://?* | https://?*) printf "'%s'" "$(printf %s "$2" | sed "s/'/''/g")" ;;
	*) echo "$1 in .env must start with http:// or https://" >&2 && exit 1 ;;
	esac
}

if [ -n "${STOPSCOPE_ALERTMANAGER_URL:-}" ]; then
	echo "STOPSCOPE_ALERTMANAGER_URL in .env is not used: name your Alertmanager under alerting in deploy/prometheus/prometheus.yml." >&2
fi

settings=
if [ -n "${STOPSCOPE_ALERT_WEBHOOK_URL:-}" ]; then
	url=$(quoted STOPSCOPE_ALERT_WEBHOOK_URL "$STOPSCOPE_ALERT_WEBHOOK_URL")
	settings="
      webhook_configs:
        - url: $url"
fi
if [ -n "${STOPSCOPE_ALERT_SLACK_URL:-}" ]; then
	url=$(quoted STOPSCOPE_ALERT_SLACK_URL "$STOPSCOPE_ALERT_SLACK_URL")
	settings="$settings
      slack_configs:
        - api_url: $url
          send_resolved: true
          title: '{{ template \"stopscope.title\" . }}'
          fallback: '{{ template \"stopscope.title\" . }}'
          text: '{{ template \"stopscope.text\" . }}'"
fi

# with_settings FILE prints the path of the configuration to use in its place.
with_settings() {
	first='^  - &everyone[[:space:]]*$'
	if ! grep -q "$first" "$1"; then
		echo "The alert URLs in .env are not used, since $1 has no receiver marked &everyone." >&2
		echo "$1"
		return
	fi
	if sed -n "/$first/,/^  - /p" "$1" | grep -Eq '^    (slack|webhook)_configs:'; then
		echo "The first receiver in $1 has a Slack or webhook block, which comes before the same kind of URL in .env." >&2
	fi
	# Templates and secrets are found beside the configuration.
	copy=$(mktemp -d)
	ln -s "$(dirname "$1")"/* "$copy"
	# What the file itself says overrides what is merged in.
	printf '    <<:%s\n' "$settings" >"$copy/.settings"
	sed "/$first/r $copy/.settings" "$1" >"$copy/.with-env.yml"
	echo "$copy/.with-env.yml"
}

for argument; do
	shift
	case $argument in
	--config.file=*) [ -z "$settings" ] || argument=--config.file=$(with_settings "${argument#*=}") ;;
	esac
	set -- "$@" "$argument"
done
exec "$@"
