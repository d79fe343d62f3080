package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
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

// certificate is a serving certificate that is its own CA, in PEM.
type certificate struct{ cert, key []byte }

func newCertificate(name string, ip netip.Addr) (certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: rand.Text()},
		DNSNames:              []string{name},
		IPAddresses:           []net.IP{ip.AsSlice()},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return certificate{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return certificate{cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key: keyPEM}, err
}

func (c *Cluster) writeCredentials() (err error) {
	if c.certificate, err = newCertificate("kubernetes", c.host); err != nil {
		return err
	}
	tokens := fmt.Appendf(nil, "%s,admin,admin,system:masters\n%s,%s,operator\n", c.adminToken, c.operatorToken, operatorUser)
	return errors.Join(
		os.WriteFile(c.path("tls.crt"), c.certificate.cert, 0o600),
		os.WriteFile(c.path("tls.key"), c.certificate.key, 0o600),
		os.WriteFile(c.path("tokens.csv"), tokens, 0o600),
		os.WriteFile(c.path("audit.yaml"), []byte(auditPolicy), 0o600),
	)
}

func (c *Cluster) writeKubeconfig(name string, server *APIServer, token string) (string, error) {
	path := c.path(name + ".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": {Server: server.Config.Host, CertificateAuthorityData: c.certificate.cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, path)
}
