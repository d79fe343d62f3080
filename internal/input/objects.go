package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Objects is Walk for a command that takes nothing but objects, and all of them: damage that may have cost one is an error.
// So is a path without any object, which usually means that the command which should have written it failed.
func Objects(ctx context.Context, paths []string, opts Options, objects *manifest.Scanner) error {
	visit, found := objects.Visit, false
	// notText waits for the end of its path. If that has no object at all, a guess at what it is says more.
	var notText error
	objects.Visit = func(item *manifest.Item) error {
		found = true
		return visit(item)
	}
	return Walk(ctx, paths, opts, Visitor{
		Objects: objects,
		Damaged: func(damage Damage) error {
			if !damage.InObjects && !slices.Contains(paths, damage.Path) {
				return nil // It would have been passed over.
			}
			if errors.Is(damage.Cause, manifest.ErrNotText) {
				notText = damage
				return nil
			}
			return damage
		},
		Done: func(path Path) error {
			if !found {
				return fmt.Errorf("%s has no Kubernetes object%s", printable(phrase.Input(path.Name)), path.Guess().Explain(Guess{Remedy: opts.Remedy}))
			}
			found = false
			return notText
		},
	})
}

// The limits of Manifests. They bound its memory, since it keeps every object whole.
const (
	MaxManifestBytes = 64 << 20
	MaxManifests     = 10_000
)

// Manifests returns the objects that kubectl apply would take from the same paths.
func Manifests(ctx context.Context, paths []string, recursive bool, stdin io.Reader) ([]manifest.Object, error) {
	opts := Options{Stdin: stdin, Folders: AsKubectl}
	if recursive {
		opts.Folders = AsKubectlRecursive
	}
	var all []manifest.Object
	err := Objects(ctx, paths, opts, &manifest.Scanner{WholeSecrets: true, MaxBytes: MaxManifestBytes, Visit: func(item *manifest.Item) error {
		if len(all) == MaxManifests {
			return fmt.Errorf("%w of %d objects in all", ErrLimit, MaxManifests)
		}
		object, err := item.Object()
		all = append(all, object)
		return err
	}})
	if err != nil {
		return nil, err
	}
	return all, nil
}
