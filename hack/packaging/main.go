// Command packaging prints what is derived from plugins.yaml.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const usage = `usage: packaging PLUGINS_YAML targets
       packaging PLUGINS_YAML krew-template
       packaging PLUGINS_YAML krew-manifest VERSION CHECKSUMS_FILE
       packaging PLUGINS_YAML helm-manifest [VERSION]`

const generatedNotice = "# Generated from plugins.yaml by `make generate`.\n"

func main() {
	text, err := generate(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Print(text)
}

func generate(args []string) (string, error) {
	if len(args) < 2 {
		return "", errors.New(usage)
	}
	p, err := readPlugin(args[0])
	if err != nil {
		return "", err
	}
	switch verb, rest := args[1], args[2:]; {
	case verb == "targets" && len(rest) == 0:
		return strings.Join(p.targets(), " "), nil
	case verb == "krew-template" && len(rest) == 0:
		return p.krewTemplate()
	case verb == "krew-manifest" && len(rest) == 2:
		checksums, err := os.ReadFile(rest[1])
		if err != nil {
			return "", err
		}
		return p.krewManifest(rest[0], string(checksums))
	case verb == "helm-manifest" && len(rest) == 0:
		return p.helmSourceManifest()
	case verb == "helm-manifest" && len(rest) == 1:
		return p.helmManifest(rest[0])
	}
	return "", errors.New(usage)
}
