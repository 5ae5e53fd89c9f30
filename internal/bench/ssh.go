package bench

import (
	"context"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
)

func overSSH(_ context.Context, url string) (endpoint, error) {
	helper, err := connhelper.GetConnectionHelperWithSSHOpts(url, []string{"-oBatchMode=yes"})
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{name: url, options: []client.Opt{client.WithHost(helper.Host), client.WithDialContext(helper.Dialer)}}, nil
}
