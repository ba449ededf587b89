package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPushesOnTopOfABase(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image is built on Linux")
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host, dir := server.Listener.Addr().String(), t.TempDir()
	for _, file := range []string{"ca.pem", "base/opt/from-base", "providers/registry.terraform.io/hashicorp/null/a.zip"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), nil, 0o600))
	}
	o := options{
		arch:         runtime.GOARCH,
		plugin:       "/bin/sh",
		tofu:         "/bin/sh",
		certificates: dir + "/ca.pem",
		providers:    dir + "/providers",
	}
	o.tag, o.extras = host+"/base:1", dir+"/base"
	require.NoError(t, run(o))
	o.tag, o.base, o.extras = host+"/runner:1", o.tag, ""
	require.NoError(t, run(o))

	tag, err := name.NewTag(o.tag)
	require.NoError(t, err)
	image, err := remote.Image(tag)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "65532:65532", config.Config.User)
	var files []string
	content := tar.NewReader(mutate.Extract(image))
	for header, err := content.Next(); err == nil; header, err = content.Next() {
		files = append(files, header.Name)
	}
	assert.Subset(t, files, []string{
		config.Config.Entrypoint[0][1:], "usr/local/bin/tofu", "etc/ssl/certs/ca-certificates.crt", "opt/from-base",
		"terraform-providers/registry.opentofu.org/hashicorp/null/a.zip",
	})
}
