package e2e

import (
	"testing"
	"time"

	"gsd/spec"
)

// jvmCases returns the cases for a build tool, whose reports call the test that fails by a name.
func jvmCases(t *testing.T, tool, failure string) frameworkCases {
	const cart = "cart/src/test/java/shop/CartTest.java"
	archive := fixture(t, "frameworks/jvm")
	return frameworkCases{
		name:      tool,
		base:      archive.folder(tool),
		path:      "till/src/test/java/shop/TillTest.java",
		pattern:   "adds",
		failure:   place{cart, 9, failure},
		broken:    place{file: cart, line: 3},
		stuck:     place{cart, 7, "shop.CartTest > sleeps"},
		startTime: 24 * time.Second,
		costly:    true,
	}.withFiles(archive)
}

func TestMaven(t *testing.T) { jvmCases(t, "maven", "shop.CartTest > fails").run(t) }

func TestGradle(t *testing.T) { jvmCases(t, "gradle", "shop.CartTest > fails()").run(t) }

func TestMavenDownloadFails(t *testing.T) {
	const pom = `<project><modelVersion>4.0.0</modelVersion><artifactId>cart</artifactId>
		<parent><groupId>shop</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>
		<repositories><repository><id>central</id><url>http://127.0.0.1:1</url></repository></repositories></project>`
	r := newProject(t, files{"pom.xml": pom}).gsd("run", "--", "mvn", "test").want(spec.InfraError, spec.LegFailed)
	r.wantText("could not fetch a dependency", "shop:parent", "Connection refused")
}

// Gradle passes here, although TillTest never runs.
func TestGradleRetryHidesNoExit(t *testing.T) {
	if !*allCases {
		t.Skip("it takes a minute, so it needs -all-cases")
	}
	const build = `buildscript {
			repositories { mavenCentral() }
			dependencies { classpath 'org.gradle:test-retry-gradle-plugin:1.6.6' }
		}
		apply plugin: 'java'
		apply plugin: 'org.gradle.test-retry'
		repositories { mavenCentral() }
		dependencies { testImplementation 'junit:junit:4.13.2' }
		test.retry.maxRetries = 1`
	const flaky = `public class CartTest { @org.junit.Test public void adds() throws Exception {
		org.junit.Assert.assertFalse(new java.io.File("/tmp/tried").createNewFile()); } }`
	// The pause lets the first failure reach Gradle.
	const exits = `public class TillTest {
		static { java.util.concurrent.locks.LockSupport.parkNanos(2000000000L); System.exit(0); }
		@org.junit.Test public void opens() {} }`
	project := files{"build.gradle": build, "src/test/java/CartTest.java": flaky}
	newProject(t, project).gsd("run").want(spec.Passed, "").wantCounts(1, 0, 0)
	project["src/test/java/TillTest.java"] = exits
	newProject(t, project).gsd("run").want(spec.Failed, spec.Incomplete).wantText("exited with code 0")
}
