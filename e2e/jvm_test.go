package e2e

import (
	"testing"
	"time"
)

// jvmCases returns the cases for a build tool, whose reports call the test that fails by a name.
func jvmCases(t *testing.T, tool, failure string) frameworkCases {
	const cart = "cart/src/test/java/shop/CartTest.java"
	all := fixture(t, "jvm")
	return frameworkCases{
		name: tool, base: all.folder(tool), costly: true,
		pass: all.folder("pass"), path: "till/src/test/java/shop/TillTest.java", pattern: "adds",
		fail: all.folder("fail"), failure: place{cart, 9, failure},
		loadError: all.folder("loadError"), broken: place{file: cart, line: 3},
		noTests:   all.folder("noTests"),
		earlyExit: all.folder("earlyExit"),
		hang:      all.folder("hang"), stuck: place{cart, 7, "shop.CartTest > sleeps"}, startTime: 24 * time.Second,
	}
}

func TestMaven(t *testing.T) { jvmCases(t, "maven", "shop.CartTest > fails").run(t) }

func TestGradle(t *testing.T) { jvmCases(t, "gradle", "shop.CartTest > fails()").run(t) }
