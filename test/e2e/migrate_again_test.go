package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	helm2 "k8s.io/helm/pkg/proto/hapi/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// replaceHelm2Records stands for what Helm 2 does after a migration.
func replaceHelm2Records(t *testing.T, e *lab.Env, edit func(*helm2.Release)) {
	t.Helper()
	e.Kubectl("delete", "secrets", "-l", "OWNER=TILLER").OK()
	loadHelm2Records(t, e, edit)
}

// migrateEarlyHistory migrates shop as it was at its third revision, and gone before it was deleted.
func migrateEarlyHistory(t *testing.T, e *lab.Env) {
	t.Helper()
	loadHelm2Records(t, e, func(release *helm2.Release) {
		if release.Name == "gone" || (release.Name == "shop" && release.Version == 3) {
			release.Info.Status.Code, release.Info.Deleted = helm2.Status_DEPLOYED, nil
		}
	})
	e.Kubectl("delete", "secret/shop.v4").OK()
	assert.Contains(t, migrate(e).OK().Stdout, "release/shop migrated")
}

func statuses(e *lab.Env, release string) string {
	return e.Get("{.items[*].metadata.labels.status}", "secrets", "-l", "owner=helm,name="+release)
}

func TestMigrateBringsOverWhatHelm2HasDoneSince(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	migrateEarlyHistory(t, e)
	require.Equal(t, "deployed", statuses(e, "gone"))
	replaceHelm2Records(t, e, func(*helm2.Release) {})

	assert.Contains(t, migrate(e, "--dry-run").OK().Stdout, "secret/sh.helm.release.v1.gone.v1 configured")
	assert.Equal(t, "upgraded: migrated",
		migrate(e, "gone", "--dry-run", "-ojsonpath={.steps[0].action}: {.steps[0].migration}").OK().Stdout)
	result := migrate(e, "--cleanup").OK()

	assert.Contains(t, result.Stdout, "release/gone migrated")
	assert.Contains(t, result.Stdout, "release/broken cleaned up")
	assert.Equal(t, "superseded superseded superseded deployed", statuses(e, "shop"))
	assert.Equal(t, 1, strings.Count(e.Helm3("history", "shop").OK().Stdout, "deployed"))
	assert.Regexp(t, "uninstalled.*Deletion complete", e.Helm3("history", "gone").OK().Stdout)
	assert.Equal(t, "shop\n", e.Helm3("list", "--deployed", "--short").OK().Stdout)
}

func TestMigrateSupersedesARevisionThatTillerHasDropped(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	migrateEarlyHistory(t, e)
	replaceHelm2Records(t, e, func(*helm2.Release) {})
	e.Kubectl("delete", "secrets", "shop.v1", "shop.v2", "shop.v3").OK()

	migrate(e, "shop").OK()

	assert.Equal(t, "superseded superseded superseded deployed", statuses(e, "shop"))
}

func TestMigrateKeepsWhatHelm3HasDoneSince(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	migrateEarlyHistory(t, e)
	e.Helm3("uninstall", "gone", "--keep-history", "--no-hooks").OK()
	migrate(e, "gone", "--cleanup").OK()
	assert.Equal(t, "uninstalled", statuses(e, "gone"))

	t.Log("If both have changed a release, neither is taken for right")
	e.Apply(helm2Manifest(t, e))
	e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop"), "--no-hooks").OK()
	replaceHelm2Records(t, e, func(release *helm2.Release) {
		if release.Version == 3 {
			release.Info.Status.Code, release.Info.Deleted = helm2.Status_DELETED, timestamppb.Now()
		}
	})
	e.Kubectl("delete", "secret/shop.v4").OK()
	migrate(e, "shop", "--cleanup").Fails("Helm 2 has deleted it and Helm 3 has upgraded it")
	e.Kubectl("get", "secrets", "shop.v1", "shop.v3").OK()
}

func TestMigrateBringsBackNothingThatHelm3HasUninstalled(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(*helm2.Release) {})
	e.Apply(helm2Manifest(t, e))
	migrate(e, "shop").OK()

	t.Log("A release whose objects are there may only have lost its revisions")
	e.Kubectl("delete", "secrets", "-l", "owner=helm").OK()
	migrate(e, "shop", "--cleanup").Fails("is still there", "--force")
	migrate(e, "shop", "--force").OK()

	t.Log("Helm 3's history no longer has a migrated revision")
	for range 2 {
		e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop"), "--no-hooks", "--history-max=2").OK()
	}
	e.Helm3("uninstall", "shop", "--keep-history", "--no-hooks").OK()
	migrate(e, "shop").OK()
	assert.Equal(t, "superseded superseded superseded superseded superseded uninstalled", statuses(e, "shop"))

	e.Helm3("uninstall", "shop", "--no-hooks").OK()
	assert.Contains(t, migrate(e, "shop").OK().Stdout, "release/shop unchanged")
	assert.Contains(t, migrate(e, "shop", "--cleanup").OK().Stdout, "release/shop cleaned up")
	assert.Empty(t, statuses(e, "shop"))
	assert.Empty(t, e.Get("{.items[*].metadata.name}", "secrets", "-l", "NAME=shop"))
}

func TestMigrateWarnsOfAnUpgradeThatHelm2HasNotFinished(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(release *helm2.Release) {
		if release.Version == 3 {
			release.Info.Status.Code = helm2.Status_PENDING_UPGRADE
		}
	})
	e.Kubectl("delete", "secret/shop.v4").OK()
	e.Apply(helm2Manifest(t, e))
	assert.Contains(t, migrate(e, "shop", "--cleanup").OK().Stderr, "run `helm rollback shop -n "+e.Namespace+"`")
	e.Helm3("rollback", "shop", "--no-hooks").OK()
	e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop"), "--no-hooks").OK()
}
