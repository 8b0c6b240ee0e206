//go:build e2e

package helm

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// startAPIServer runs etcd and kube-apiserver on loopback, and returns their kubeconfig.
func startAPIServer(t *testing.T) string {
	dir, etcd, peer, address := t.TempDir(), "http://"+rig.FreeAddress(t), "http://"+rig.FreeAddress(t), rig.FreeAddress(t)
	rig.StartServer(t, etcd+"/health", nil, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	rig.Check(t, err)
	keyFile, token := write(t, dir, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))), rand.Text()
	host, port, _ := strings.Cut(address, ":")
	// Its own readiness needs its certificate, so kubectl asks for that below.
	rig.StartServer(t, etcd+"/health", nil, "kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--permit-address-sharing", "--endpoint-reconciler-type=none",
		"--token-auth-file="+write(t, dir, "tokens", token+",test,test,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+address, "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--service-cluster-ip-range=10.0.0.0/24")

	kubeconfig := write(t, dir, "kubeconfig", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`, namespace, address, token))
	rig.Eventually(t, rig.Patience, func() error {
		_, err := try(kubeconfig, "", "kubectl", "get", "--raw=/readyz")
		return err
	})
	return kubeconfig
}

func TestAnAPIServerTakesTheChart(t *testing.T) {
	t.Parallel()
	kubeconfig, cache := startAPIServer(t), "--cache-dir="+t.TempDir()
	kubectl := func(args ...string) string {
		return run(t, kubeconfig, append([]string{"kubectl", cache}, args...)...)
	}
	kubectl("create", "namespace", namespace)
	// Only pods are refused, and no controller makes any here. Their templates get a warning.
	kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	apply := func(manifests string) error {
		_, err := try(kubeconfig, manifests, "kubectl", cache, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
		return err
	}
	template := func(flags ...string) string { return run(t, noCluster, templateCommand(chart, flags...)...) }

	rig.Check(t, apply(template(anImage)))
	rig.Check(t, apply(template(anImage, "--set=server.persistence.enabled=false,server.victoriaLogs.secretKeyRef.name=logs,server.victoriaLogs.secretKeyRef.key=url")))
	rig.Check(t, apply(read(t, sidecar)))
	rig.Check(t, apply(template(manyValues, "--values=testdata/sso.yaml")))
	if err := apply(template(anImage, "--set=podSecurityContext.runAsNonRoot=false")); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("a pod that may run as root gave %v", err)
	}

	kubectl("create", "--filename=testdata/operator.yaml")
	kubectl("wait", "--for=condition=established", "--filename=testdata/operator.yaml")
	rig.Eventually(t, rig.Patience, func() error { return apply(template(manyValues, withOperator)) })

	// Helm finds the operator by itself, and an upgrade changes no field that is fixed.
	install := []string{"helm", "upgrade", "--install", release, chart, manyValues}
	run(t, kubeconfig, append(install, "--set=monitoring.enabled=false")...)
	if found := kubectl("get", "servicemonitors,prometheusrules", "--output=name"); found != "" {
		t.Errorf("with monitoring off there is %s", found)
	}
	tokens := func() string {
		return kubectl("get", "secrets", "--selector=app.kubernetes.io/name=stopscope", "--output=jsonpath={.items[*].data.token}")
	}
	before := tokens()
	notes := run(t, kubeconfig, append(install, "--set=image.tag=2,proxy.job=gateway")...)
	kubectl("get", "servicemonitor/"+release, "prometheusrule/"+release, "poddisruptionbudget/"+release+"-proxy")
	if after := tokens(); after != before || len(slices.Compact(strings.Fields(after))) != 4 {
		t.Errorf("the tokens were %s, and after an upgrade are %s", before, after)
	}
	fromNotes := regexp.MustCompile(`kubectl (get secret .*) go-template='(.*)'`).FindStringSubmatch(notes)
	admin := kubectl(append(strings.Fields(fromNotes[1]), "go-template="+fromNotes[2])...)
	if len(admin) < 32 || !strings.Contains(before, base64.StdEncoding.EncodeToString([]byte(admin))) || strings.Contains(notes, admin) {
		t.Errorf("the notes' command gives %q:\n%s", admin, notes)
	}
	if !strings.Contains(notes, "Both the server and Prometheus send each alert") {
		t.Errorf("the notes do not warn of two notifications for each alert:\n%s", notes)
	}
}
