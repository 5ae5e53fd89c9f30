package watchdog

import "errors"

func runService(string) error { return errors.New("a Windows container cannot be a service") }
