package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// settings are what the images of all architectures share.
type settings struct {
	entrypoint string
	user       string
	version    string
}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// pack makes an image whose only layer is dir. The same files always give the same digest.
func pack(dir string, s settings) (v1.Image, error) {
	architecture, err := inspect(dir, s.entrypoint)
	if err != nil {
		return nil, err
	}
	files, err := archive(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(
		func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}

	config := v1.Config{Entrypoint: []string{s.entrypoint}, User: s.user, Env: []string{"PATH=" + path.Dir(s.entrypoint)}}
	if s.version != "" {
		config.Labels = map[string]string{"org.opencontainers.image.version": s.version}
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// inspect returns the entrypoint's architecture. It refuses a program whose loader is not in the image, since all that
// a container runtime would say is "no such file or directory".
func inspect(dir, entrypoint string) (string, error) {
	program, err := elf.Open(filepath.Join(dir, entrypoint))
	if err != nil {
		return "", fmt.Errorf("the entrypoint %q is no Linux program: %w", entrypoint, err)
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		text, err := io.ReadAll(segment.Open())
		if err != nil {
			return "", err
		}
		loader := strings.TrimRight(string(text), "\x00")
		if _, err := os.Stat(filepath.Join(dir, loader)); err != nil {
			return "", fmt.Errorf("%s needs %s, which the image lacks: build it with CGO_ENABLED=0", entrypoint, loader)
		}
	}
	architecture, ok := architectures[program.Machine]
	if !ok {
		return "", fmt.Errorf("%s is built for %s, not amd64 or arm64", entrypoint, program.Machine)
	}
	return architecture, nil
}

// archive leaves out times, owners and modes, so that neither the clock nor the builder's umask reaches the image.
func archive(root fs.FS) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			return writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
		}
		content, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o555, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = writer.Write(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}
