package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/observer"
)

// Name is the ConfigMap's.
const Name = "bootreport-checkpoint"

// Store loads and saves the checkpoint. It never overwrites one that it has not loaded without first keeping a copy.
type Store struct {
	client    typedcorev1.ConfigMapInterface
	namespace string
	// current is the ConfigMap as we last wrote it, without its data. It is nil if it must be read first.
	current *corev1.ConfigMap
	// inherited is true if the state in memory descends from the stored one.
	inherited bool
}

// NewStore returns the store of a namespace.
func NewStore(client typedcorev1.ConfigMapsGetter, namespace string) *Store {
	return &Store{client: client.ConfigMaps(namespace), namespace: namespace}
}

// Load returns the saved state, or an empty one. If there is one that cannot be used, the state's blind spots say so.
// An error means that another try may work.
func (s *Store) Load(ctx context.Context) (observer.State, error) {
	fresh := observer.State{Ledger: ledger.New()}
	cm, err := s.client.Get(ctx, Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && isEmpty(cm)) {
		s.inherited = true
		return fresh, nil
	} else if err != nil {
		return fresh, fmt.Errorf("reading ConfigMap %s/%s: %w", s.namespace, Name, err)
	}
	state, err := decode(cm)
	if err != nil {
		fresh.BlindSpots = s.unusable(cm, err)
		return fresh, nil
	}
	s.inherited = true
	return state, nil
}

func (s *Store) unusable(cm *corev1.ConfigMap, why error) []v1alpha1.BlindSpot {
	return []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindCheckpointUnusable, Message: fmt.Sprintf(
		"The checkpoint could not be used (%v), so the history holds only what logs and objects still showed. "+
			"It is kept as ConfigMap %s/%s.", why, s.namespace, copyName(cm))}}
}

// Save writes the observer's state, and returns the bytes sent.
func (s *Store) Save(ctx context.Context, from *observer.Observer) (int, error) {
	cm := s.current
	if s.current = nil; cm == nil {
		var err error
		if cm, err = s.claim(ctx, from); err != nil {
			return 0, err
		}
	}
	packed, err := encode(from)
	if err != nil {
		return 0, err
	}
	if store(cm, packed); cm.ResourceVersion == "" {
		cm, err = s.client.Create(ctx, cm, metav1.CreateOptions{})
	} else {
		cm, err = s.client.Update(ctx, cm, metav1.UpdateOptions{})
	}
	if err != nil {
		return 0, fmt.Errorf("writing ConfigMap %s/%s: %w", s.namespace, Name, err)
	}
	cm.Data, cm.BinaryData = nil, nil
	s.current, s.inherited = cm, true
	return len(packed), nil
}

// claim returns the ConfigMap to write, once whatever it holds is safe to lose.
func (s *Store) claim(ctx context.Context, from *observer.Observer) (*corev1.ConfigMap, error) {
	cm, err := s.client.Get(ctx, Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ConfigMap{ObjectMeta: objectMeta(Name)}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", s.namespace, Name, err)
	}
	_, why := decode(cm)
	if isEmpty(cm) || (why == nil && s.inherited) {
		return cm, nil
	}
	kept := &corev1.ConfigMap{ObjectMeta: objectMeta(copyName(cm)), Data: cm.Data, BinaryData: cm.BinaryData}
	kept.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: cm.Name, UID: cm.UID}}
	if _, err := s.client.Create(ctx, kept, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("keeping the unusable checkpoint as ConfigMap %s/%s: %w", s.namespace, kept.Name, err)
	}
	if why == nil {
		why = fmt.Errorf("reading ConfigMap %s was not allowed at the start", Name)
	}
	from.WithState(func(state *observer.State) { state.BlindSpots = s.unusable(cm, why) })
	return cm, nil
}

func objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/name": "bootreport"}}
}

// copyName depends on the content alone, so that a second try finds the first one's copy.
func copyName(cm *corev1.ConfigMap) string {
	data, _ := json.Marshal(corev1.ConfigMap{Data: cm.Data, BinaryData: cm.BinaryData}) // Maps of strings always marshal.
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%s-%x", Name, sum[:5])
}

func encode(from *observer.Observer) ([]byte, error) {
	var data []byte
	var err error
	from.WithState(func(state *observer.State) { data, err = json.Marshal(state) })
	for err == nil {
		packed := pack(data)
		if len(packed) <= maxStored {
			return packed, nil
		}
		// Only a copy sheds: the observer still needs to know what is installed.
		var smaller observer.State
		if smaller, err = parse(data); err != nil {
			break
		}
		if len(smaller.Ledger.Installs) == 0 {
			return nil, fmt.Errorf("the checkpoint takes %d KiB, more than a ConfigMap holds", len(packed)>>10)
		}
		smaller.Ledger.Shed()
		data, err = json.Marshal(smaller)
	}
	return nil, fmt.Errorf("encoding the checkpoint: %w", err)
}
