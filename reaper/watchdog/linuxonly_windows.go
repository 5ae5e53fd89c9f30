package watchdog

import (
	"errors"
	"io"
	"net"
)

var errLinuxOnly = errors.New("a Windows container can be neither a service nor part of a Pod")

func runService(string) error                   { return errLinuxOnly }
func runRelay([]string) error                   { return errLinuxOnly }
func connectToRelay(io.Reader, io.Writer) error { return errLinuxOnly }
func enterPod([]string) (net.Conn, error)       { return nil, errLinuxOnly }
