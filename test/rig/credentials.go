package rig

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// certificate is a serving certificate and its key, in PEM. It can also sign others.
type certificate struct {
	cert, key []byte
	template  *x509.Certificate
	signer    *ecdsa.PrivateKey
}

func inAMonth() time.Time { return time.Now().AddDate(0, 1, 0) }

// newCertificate makes a certificate that is its own CA if issuer is nil.
func newCertificate(issuer *certificate, notAfter time.Time, ip netip.Addr, names ...string) (certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate{}, err
	}
	c := certificate{signer: key, template: &x509.Certificate{
		Subject:               pkix.Name{CommonName: rand.Text()},
		DNSNames:              names,
		IPAddresses:           []net.IP{ip.AsSlice()},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              notAfter,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}}
	issuer = cmp.Or(issuer, &c)
	der, err := x509.CreateCertificate(rand.Reader, c.template, issuer.template, key.Public(), issuer.signer)
	if err != nil {
		return certificate{}, err
	}
	c.cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	c.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return c, err
}

// newKeyPair makes a server's certificate and the bundle that verifies it. It is its own CA unless caExpiresAt is set.
func newKeyPair(ip netip.Addr, name string, caExpiresAt time.Time) (keyPair tls.Certificate, caBundle []byte, err error) {
	var issuer *certificate
	if !caExpiresAt.IsZero() {
		ca, err := newCertificate(nil, caExpiresAt, ip)
		if err != nil {
			return keyPair, nil, err
		}
		issuer = &ca
	}
	leaf, err := newCertificate(issuer, inAMonth(), ip, name)
	if err != nil {
		return keyPair, nil, err
	}
	keyPair, err = tls.X509KeyPair(leaf.cert, leaf.key)
	return keyPair, cmp.Or(issuer, &leaf).cert, err
}

func (c *Cluster) writeCredentials() (err error) {
	c.certificate, err = newCertificate(nil, inAMonth(), c.host, "kubernetes", "kubernetes.default", "kubernetes.default.svc")
	if err != nil {
		return err
	}
	tokens := fmt.Appendf(nil, "%s,admin,admin,system:masters\n%s,%s,operator\n", c.adminToken, c.operatorToken, operatorUser)
	return errors.Join(
		os.WriteFile(c.path("tls.crt"), c.certificate.cert, 0o600),
		os.WriteFile(c.path("tls.key"), c.certificate.key, 0o600),
		os.WriteFile(c.path("tokens.csv"), tokens, 0o600),
		os.WriteFile(c.path("audit.yaml"), []byte(c.options.auditPolicy()), 0o600),
	)
}

func (c *Cluster) writeKubeconfig(name string, server *APIServer, token string) (string, error) {
	path := c.path(name + ".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"rig": {
			Server: server.Config.Host, CertificateAuthorityData: c.certificate.cert, DisableCompression: c.options.noCompression,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, path)
}
