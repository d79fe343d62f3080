package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

var manager = settings{entrypoint: "/manager", user: "65532:65532", version: "v1.2.3"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// root makes a directory with two programs that are no more than ELF headers. With a loader they are dynamic.
func root(t *testing.T, machine elf.Machine, loader string) string {
	t.Helper()
	const headerSize, segmentSize = 64, 56
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Phoff: headerSize, Phentsize: segmentSize, Phnum: 1,
	}
	segment := elf.Prog64{Off: headerSize + segmentSize, Filesz: uint64(len(loader))}
	if loader != "" {
		segment.Type = uint32(elf.PT_INTERP)
	}
	var program bytes.Buffer
	must(t, binary.Write(&program, binary.LittleEndian, header))
	must(t, binary.Write(&program, binary.LittleEndian, segment))
	program.WriteString(loader)

	dir := t.TempDir()
	for _, file := range []string{"manager", "kubectl-bootreport"} {
		must(t, os.WriteFile(filepath.Join(dir, file), program.Bytes(), 0o700))
	}
	return dir
}

func checkImage(t *testing.T, image v1.Image, architecture string) {
	t.Helper()
	must(t, validate.Image(image))
	file, err := image.ConfigFile()
	must(t, err)
	got := []string{fmt.Sprint(file.Platform(), " ", file.Config.User, " ", file.Config.Entrypoint, " ", file.Config.Labels)}
	content := mutate.Extract(image)
	defer content.Close()
	for files := tar.NewReader(content); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		got = append(got, fmt.Sprintf("%s %o", header.Name, header.Mode))
	}
	want := []string{
		"linux/" + architecture + " 65532:65532 [/manager] map[org.opencontainers.image.version:v1.2.3]",
		"kubectl-bootreport 555", "manager 555",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the image is %q, want %q", got, want)
	}
}

func TestTarFileIsReproducible(t *testing.T) {
	dir := root(t, elf.EM_AARCH64, "")
	opts := options{settings: manager, name: "bootreport:latest", tar: filepath.Join(t.TempDir(), "image.tar"), dirs: []string{dir}}
	write := func() []byte {
		must(t, run(opts, io.Discard))
		content, err := os.ReadFile(opts.tar)
		must(t, err)
		return content
	}
	first := write()
	must(t, os.Chtimes(filepath.Join(dir, "manager"), time.Time{}, time.Now().Add(time.Hour)))
	if !bytes.Equal(first, write()) {
		t.Error("a file's time changed the image")
	}
	tag, err := name.NewTag(opts.name)
	must(t, err)
	image, err := tarball.ImageFromPath(opts.tar, &tag)
	must(t, err)
	checkImage(t, image, "arm64")
}

func TestPushServesEachArchitecture(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/team/bootreport:v1.2.3")
	must(t, err)

	dirs := []string{root(t, elf.EM_X86_64, ""), root(t, elf.EM_AARCH64, "")}
	must(t, run(options{settings: manager, name: tag.String(), push: true, dirs: dirs}, io.Discard))
	for _, architecture := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		must(t, err)
		checkImage(t, image, architecture)
	}
}

func TestRefusals(t *testing.T) {
	static, file := root(t, elf.EM_X86_64, ""), filepath.Join(t.TempDir(), "image.tar")
	for want, opts := range map[string]options{
		"is no image name":       {name: "Not A Name", tar: file, dirs: []string{static}},
		"either -tar or -push":   {name: "a:1", dirs: []string{static}},
		"names no registry":      {name: "bootreport:latest", push: true},
		"give a directory":       {name: "a:1", tar: file},
		"holds one architecture": {name: "a:1", tar: file, dirs: []string{static, static}},
		"is no Linux program":    {name: "a:1", tar: file, dirs: []string{t.TempDir()}},
		"CGO_ENABLED=0":          {name: "a:1", tar: file, dirs: []string{root(t, elf.EM_X86_64, "/lib/ld.so\x00")}},
		"not amd64 or arm64":     {name: "a:1", tar: file, dirs: []string{root(t, elf.EM_RISCV, "")}},
	} {
		opts.settings = manager
		if err := run(opts, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
