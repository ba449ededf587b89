package main

import (
	"archive/tar"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// layer is a tar file whose bytes depend on its content alone.
type layer struct {
	files   *tar.Writer
	written map[string]bool
}

func newLayer(work string, fill func(*layer) error) (v1.Layer, error) {
	file, err := os.CreateTemp(work, "layer-")
	if err != nil {
		return nil, err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	l := &layer{files: tar.NewWriter(zipped), written: map[string]bool{}}
	err = l.files.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777})
	if err := errors.Join(err, fill(l), l.files.Close(), zipped.Close(), file.Close()); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(file.Name())
}

func (l *layer) file(source, name string) error {
	if l.written[name] {
		return nil
	}
	l.written[name] = true
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	mode := int64(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	if err := l.files.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: mode}); err != nil {
		return err
	}
	_, err = io.Copy(l.files, file)
	return err
}

// program adds an executable with the loader and libraries that it needs, if it is not static.
func (l *layer) program(source, name string) error {
	binary, err := elf.Open(source)
	if err != nil {
		return fmt.Errorf("%s is not a Linux program: %w", source, err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		listing, err := exec.Command("ldd", source).Output()
		if err != nil {
			return fmt.Errorf("listing the libraries of %s: %w", source, err)
		}
		libraries := regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listing), -1)
		for _, library := range libraries {
			err = errors.Join(err, l.file(library[1], library[1][1:]))
		}
		// ldd calls a program that needs only the loader static.
		for _, p := range binary.Progs {
			if p.Type == elf.PT_INTERP {
				text, readErr := io.ReadAll(p.Open())
				loader := strings.TrimRight(string(text), "\x00")
				err = errors.Join(err, readErr, l.file(loader, strings.TrimPrefix(loader, "/")))
			}
		}
		if err != nil {
			return err
		}
	}
	return l.file(source, name)
}

// tree adds the files under dir, if one is named.
func (l *layer) tree(dir, prefix string) error {
	if dir == "" {
		return nil
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if source := filepath.Join(dir, name); isELF(source) {
			return l.program(source, path.Join(prefix, name))
		}
		return l.file(filepath.Join(dir, name), path.Join(prefix, name))
	})
}

// providers adds a mirror. OpenTofu knows Terraform's providers under its own
// registry's name, so a mirror that was made for Terraform goes under both.
func (l *layer) providers(dir string) error {
	const mirror = "terraform-providers"
	if err := l.tree(dir, mirror); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "registry.opentofu.org")); errors.Is(err, fs.ErrNotExist) {
		return l.tree(filepath.Join(dir, "registry.terraform.io"), mirror+"/registry.opentofu.org")
	}
	return nil
}

func isELF(source string) bool {
	binary, err := elf.Open(source)
	return err == nil && binary.Close() == nil
}
