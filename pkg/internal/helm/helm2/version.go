package helm2

import (
	"context"

	"google.golang.org/grpc"
	"k8s.io/helm/pkg/proto/hapi/services"
)

// Version is what a Tiller says of itself.
type Version struct{ SemVer, GitCommit, GitTreeState string }

// AskVersion asks the Tiller at the other end of a connection.
func AskVersion(ctx context.Context, connection *grpc.ClientConn) (Version, error) {
	reply, err := services.NewReleaseServiceClient(connection).GetVersion(ctx, &services.GetVersionRequest{})
	found := reply.GetVersion()
	return Version{found.GetSemVer(), found.GetGitCommit(), found.GetGitTreeState()}, err
}
