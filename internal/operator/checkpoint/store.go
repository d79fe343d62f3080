package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/observer"
)

// Store loads and saves one checkpoint. It never overwrites history that it has not loaded without first keeping a
// copy. It is not safe for concurrent use.
type Store struct {
	client          typedcorev1.ConfigMapInterface
	namespace, name string

	// inherited is true if the caller's state holds all the stored history that has not been kept as a copy.
	inherited bool
	// ownDigest is that of the content that was last loaded or saved.
	ownDigest  digest
	blindSpots []v1alpha1.BlindSpot
}

// NewStore returns the store that uses one ConfigMap.
func NewStore(client typedcorev1.ConfigMapsGetter, namespace, name string) *Store {
	return &Store{client: client.ConfigMaps(namespace), namespace: namespace, name: name}
}

// Load returns the saved state, or an empty one. If there is one that cannot be used, the state's blind spots say so.
// An error means that another try may work.
func (s *Store) Load(ctx context.Context) (observer.State, error) {
	cm, err := s.read(ctx)
	if err != nil {
		return observer.State{}, err
	}
	state := observer.State{Ledger: ledger.New()}
	if !isEmpty(cm) {
		state, err = decode(cm)
	}
	if err != nil {
		s.blindSpots = s.keptAsCopy(cm, err)
		return observer.State{Ledger: ledger.New(), BlindSpots: s.blindSpots}, nil
	}
	s.inherited, s.ownDigest, s.blindSpots = true, digestOf(cm), state.BlindSpots
	return state, nil
}

// StartWithout returns an empty state for a caller that gives up on Load. The first Save that can read the ConfigMap
// finds out whether any history was missed.
func (s *Store) StartWithout(loadErr error) observer.State {
	s.blindSpots = unusable("The checkpoint cannot be read, so earlier history may be missing: %v.", loadErr)
	return observer.State{Ledger: ledger.New(), BlindSpots: s.blindSpots}
}

// BlindSpots says what history is missing because a checkpoint could not be used. Save can change the answer.
func (s *Store) BlindSpots() []v1alpha1.BlindSpot { return s.blindSpots }

// Intact reports whether the ConfigMap still holds what was last loaded or saved.
func (s *Store) Intact(ctx context.Context) (bool, error) {
	cm, err := s.read(ctx)
	if err != nil {
		return false, err
	}
	return digestOf(cm) == s.ownDigest, nil
}

// Save writes a state with the store's blind spots, and returns the bytes sent. It may change the state's ledger to
// make it fit, so the caller must pass a copy.
func (s *Store) Save(ctx context.Context, state observer.State) (int, error) {
	cm, err := s.read(ctx)
	if err != nil {
		return 0, err
	}
	if err := s.takeOver(ctx, cm); err != nil {
		return 0, err
	}
	state.BlindSpots = s.blindSpots
	packed, err := encode(state)
	if err != nil {
		return 0, err
	}
	fill(cm, packed)
	if cm.ResourceVersion == "" {
		cm, err = s.client.Create(ctx, cm, metav1.CreateOptions{})
	} else {
		cm, err = s.client.Update(ctx, cm, metav1.UpdateOptions{})
	}
	if err != nil {
		return 0, fmt.Errorf("writing ConfigMap %s/%s: %w", s.namespace, s.name, err)
	}
	s.ownDigest = digestOf(cm)
	return len(packed), nil
}

// read returns an empty ConfigMap with no resourceVersion if there is none.
func (s *Store) read(ctx context.Context) (*corev1.ConfigMap, error) {
	cm, err := s.client.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ConfigMap{ObjectMeta: objectMeta(s.name)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", s.namespace, s.name, err)
	}
	return cm, nil
}

// takeOver makes the stored ConfigMap safe to overwrite, and settles whether history was missed.
func (s *Store) takeOver(ctx context.Context, cm *corev1.ConfigMap) error {
	if digestOf(cm) == s.ownDigest {
		return nil
	}
	var missed []v1alpha1.BlindSpot
	if !isEmpty(cm) {
		_, why := decode(cm)
		if why == nil && s.inherited {
			return nil
		}
		if why == nil {
			why = errors.New("it could not be read at the start")
		}
		if err := s.keepCopy(ctx, cm); err != nil {
			return err
		}
		missed = s.keptAsCopy(cm, why)
	}
	if !s.inherited {
		s.inherited, s.blindSpots = true, missed
	}
	return nil
}

func (s *Store) keepCopy(ctx context.Context, cm *corev1.ConfigMap) error {
	kept := &corev1.ConfigMap{ObjectMeta: objectMeta(copyName(cm)), Data: cm.Data, BinaryData: cm.BinaryData}
	kept.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: cm.Name, UID: cm.UID}}
	_, err := s.client.Create(ctx, kept, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("keeping the unusable checkpoint as ConfigMap %s/%s: %w", s.namespace, kept.Name, err)
	}
	return nil
}

func (s *Store) keptAsCopy(cm *corev1.ConfigMap, why error) []v1alpha1.BlindSpot {
	return unusable("The checkpoint could not be used (%v), so the history holds only what logs and objects still showed. "+
		"It is kept as ConfigMap %s/%s.", why, s.namespace, copyName(cm))
}

func unusable(format string, args ...any) []v1alpha1.BlindSpot {
	return []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindCheckpointUnusable, Message: fmt.Sprintf(format, args...)}}
}

func objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/name": "bootreport"}}
}

type digest [sha256.Size]byte

func digestOf(cm *corev1.ConfigMap) digest {
	data, _ := json.Marshal(corev1.ConfigMap{Data: cm.Data, BinaryData: cm.BinaryData}) // Maps of strings always marshal.
	return sha256.Sum256(data)
}

// copyName depends on the content alone, so that a second try finds the first one's copy.
func copyName(cm *corev1.ConfigMap) string {
	sum := digestOf(cm)
	return fmt.Sprintf("%s-%x", cm.Name, sum[:5])
}
