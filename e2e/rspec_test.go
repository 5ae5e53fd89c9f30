package e2e

import (
	"testing"

	"gsd/spec"
)

// rubySpec returns a group whose body starts on line 2.
func rubySpec(body string) string { return "RSpec.describe 'Sum' do\n" + body + "\nend\n" }

func TestRSpec(t *testing.T) {
	const passes = "it('adds') { expect(1 + 1).to eq 2 }\n"
	frameworkCases{
		name: "rspec",
		base: files{".rspec": "--format documentation\n"},
		pass: files{
			"spec/a_spec.rb": rubySpec(passes + "xit('waits') {}\nit('nests') { expect(system('rspec spec/b_spec.rb')).to be true }"),
			"spec/b_spec.rb": rubySpec("it('forks') { Process.wait(fork { exit }) }"),
		},
		path: "spec/b_spec.rb", pattern: "Sum adds",
		fail:      files{"spec/a_spec.rb": rubySpec(passes + "describe '#of' do\nit 'adds (é)' do\nexpect(1).to eq 2\nend\nend")},
		failure:   place{"spec/a_spec.rb", 5, "Sum > #of > adds (é)"},
		loadError: files{"spec/a_spec.rb": rubySpec(passes + "1 + * 2")},
		broken:    place{file: "spec/a_spec.rb", line: 3},
		noTests:   files{"spec/a_spec.rb": rubySpec("")},
		earlyExit: files{"spec/a_spec.rb": rubySpec(passes + "it('exits') { exit 0 }")},
		hang:      files{"spec/a_spec.rb": rubySpec(passes + "it 'sleeps' do\nsleep\nend")},
		stuck:     place{"spec/a_spec.rb", 4, "Sum > sleeps"},
	}.run(t)
}

func TestMinitest(t *testing.T) {
	const failing = "require 'minitest/autorun'\nclass A < Minitest::Test\ndef test_a = assert(false)\nend\n"
	// The task's default pattern misses this file, so rake runs nothing and exits 0.
	p := newProject(t, files{"Rakefile": "require 'rake/testtask'\nRake::TestTask.new\n", "test/a_test.rb": failing})
	p.gsd("run").want(spec.InfraError, spec.NoTests)
	p.write(files{"test/test_a.rb": failing})
	p.gsd("run").want(spec.Failed, spec.TestsFailed).wantCounts(0, 1, 0).wantFailure("test/test_a.rb", 3, "Expected false")
}

func TestBundler(t *testing.T) {
	gemspec := func(name, version string) string {
		return "Gem::Specification.new('" + name + "', " + version + ") { |s| s.summary = s.author = 'test' }\n"
	}
	const macLock = "PATH\n  remote: gems/lib\n  specs:\n    lib (1)\n\nGEM\n  specs:\n\nPLATFORMS\n  arm64-darwin-23\n\nDEPENDENCIES\n  lib!\n"
	p := newProject(t, files{
		"Gemfile":               "# " + unique() + "\nsource 'https://rubygems.org'\ngemspec\ngem 'lib', path: 'gems/lib'\ngem 'rake'\ngem 'rspec'\ngem 'simplecov'\n",
		"Gemfile.lock":          macLock,
		"Rakefile":              "require 'rspec/core/rake_task'\nRSpec::Core::RakeTask.new(:spec) { ENV['N'] = '1' }\n",
		"app.gemspec":           "require_relative 'lib/about'\n" + gemspec("app", "RELEASE"),
		"lib/about.rb":          "RELEASE = '1'\n",
		"gems/lib/lib.gemspec":  gemspec("lib", "'1'"),
		"gems/lib/lib/value.rb": "VALUE = 1\n",
		"spec/a_spec.rb":        rubySpec("require 'value'\nit('runs under rake') { expect(VALUE).to eq ENV['N'].to_i }"),
	})
	r := p.gsd("run").wantPass(1).wantCached(false)
	r.require(len(r.cell().ChangedFiles) == 0, "the lockfile came back")

	p.write(files{"gems/lib/lib/value.rb": "VALUE = 2\n", "spec/a_spec.rb": rubySpec("require 'value'\nit('sees the edit') { expect(VALUE).to eq 2 }")})
	p.gsd("run").wantPass(1).wantCached(true)

	// A selection is not held to the coverage of all.
	p.write(files{
		"lib/about.rb": "RELEASE = '2'\n", "lib/idle.rb": "def idle\n1\nend\n", ".rspec": "--require helper\n",
		"spec/helper.rb": "require 'simplecov'\nSimpleCov.start { coverage_dir '/tmp/coverage'; minimum_coverage 100 }\nrequire 'idle'\n",
	})
	p.sh("rm Gemfile.lock")
	r = p.gsd("run", "spec/a_spec.rb").wantPass(1).wantCached(false)
	r.require(len(r.cell().ChangedFiles) == 0, "a lockfile came back")
	p.gsd("run").want(spec.Failed, spec.CommandFailed).wantText("minimum coverage")
}
