// Command olm is a stand-in for Operator Lifecycle Manager, for tests that can pull no image. Like the
// real image it holds several programs, told apart by name, and one more that plays a catalog.
// It moves objects as real OLM was recorded to, but resolves only the CRDs that a CSV requires, and grants
// operators no rights.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go func() { log.Fatal(serve(ctx, filepath.Base(os.Args[0]))) }()
	<-ctx.Done()
}

func serve(ctx context.Context, program string) error {
	log.Printf("stand-in OLM: %s", program)
	if program == "registry" {
		return serveCatalog()
	}
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	switch program {
	case "package-server":
		return c.servePackages()
	case "catalog":
		go reconcile(ctx, c.syncSources, c.syncSubscriptions, c.syncPlans)
	default:
		go reconcile(ctx, c.syncGroups, c.syncCSVs)
	}
	return http.ListenAndServe(":8080", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

// reconcile moves each object one step a round, so that clients see every state on the way.
func reconcile(ctx context.Context, syncs ...func() error) {
	wait.Until(func() {
		for _, sync := range syncs {
			if err := sync(); err != nil {
				log.Print(err)
			}
		}
	}, 150*time.Millisecond, ctx.Done())
}
