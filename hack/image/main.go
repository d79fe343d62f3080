// Command image packs directories into container images with no base layer, and needs no Docker daemon.
//
//	image -name bootreport:latest -entrypoint /manager -tar image.tar DIR
//	image -name registry.example/bootreport:v1 -entrypoint /manager -push DIR...
//
// Each DIR is the root file system of one architecture, which is read from the entrypoint's ELF header.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type options struct {
	settings
	name string
	tar  string
	push bool
	dirs []string
}

func main() {
	var opts options
	flag.StringVar(&opts.name, "name", "", "the image's name and tag")
	flag.StringVar(&opts.entrypoint, "entrypoint", "", "the program to run, as an absolute path in the image")
	flag.StringVar(&opts.user, "user", "65532:65532", "the user and group to run as, in numbers")
	flag.StringVar(&opts.version, "version", "", "the value of the image's version label")
	flag.StringVar(&opts.tar, "tar", "", "write one architecture to this file, as docker save does")
	flag.BoolVar(&opts.push, "push", false, "push all architectures, with the credentials of docker login")
	flag.Parse()
	opts.dirs = flag.Args()
	if err := run(opts, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(opts options, out io.Writer) error {
	// Without a default registry, a bare name cannot be pushed to a public one by accident.
	tag, err := name.NewTag(opts.name, name.WithDefaultRegistry(""))
	switch {
	case err != nil:
		return fmt.Errorf("%q is no image name: %w", opts.name, err)
	case opts.push == (opts.tar != ""):
		return errors.New("give either -tar or -push")
	case opts.push && tag.RegistryStr() == "":
		return fmt.Errorf("%s names no registry to push to: use a name such as registry.example/%[1]s", opts.name)
	case len(opts.dirs) == 0:
		return errors.New("give a directory to pack")
	case !opts.push && len(opts.dirs) > 1:
		return errors.New("a tar file holds one architecture: give one directory")
	}

	images := make([]v1.Image, len(opts.dirs))
	for i, dir := range opts.dirs {
		if images[i], err = pack(dir, opts.settings); err != nil {
			return fmt.Errorf("packing %s: %w", dir, err)
		}
	}
	if !opts.push {
		if err := tarball.WriteToFile(opts.tar, tag, images[0]); err != nil {
			return err
		}
		fmt.Fprintf(out, "wrote %s to %s\n", opts.name, opts.tar)
		return nil
	}
	digest, err := push(tag, images)
	if err != nil {
		return fmt.Errorf("pushing %s: %w", opts.name, err)
	}
	fmt.Fprintf(out, "pushed %s@%s\n", opts.name, digest)
	return nil
}

// push uploads the images under one index, from which each node picks its architecture.
func push(tag name.Tag, images []v1.Image) (v1.Hash, error) {
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return v1.Hash{}, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return v1.Hash{}, err
	}
	return index.Digest()
}
