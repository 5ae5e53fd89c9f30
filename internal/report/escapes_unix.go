//go:build unix

package report

import "os"

func takesEscapes(*os.File) bool { return true }
