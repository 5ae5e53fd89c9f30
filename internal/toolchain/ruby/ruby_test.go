package ruby

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"gsd/internal/toolchain"
	"gsd/spec"
)

type tree = toolchain.MapTree

func project(files tree) toolchain.Project { return toolchain.Project{Tree: files, Dir: "."} }

func TestDetect(t *testing.T) {
	const task = "RSpec::Core::RakeTask.new"
	for _, c := range []struct {
		want  string
		files tree
	}{
		{"rspec: rspec", tree{"spec/a_spec.rb": ""}},
		{"rspec: bundle exec rspec", tree{"Gemfile": "# gem 'rake'", ".rspec": "", "Rakefile": task}},
		{"rspec: bundle exec rake spec", tree{"Gemfile": "gem 'rake'", "Rakefile": task + " do |t|\r\nend"}},
		{"rspec: bundle exec rake test", tree{"gems.rb": "gemspec", "a.gemspec": `s.add_dependency "rake"`, "Rakefile": task + "(:test)"}},
		{"rspec: bundle exec rspec", tree{"Gemfile": "gem 'rake'", ".rspec": "", "Rakefile": "namespace :db do\n  " + task + "(:spec)"}},
		{"minitest: bundle exec rake test", tree{"Gemfile": "gem 'rake'\ngem 'minitest'", "spec/a_spec.rb": "", "Rakefile": "Rake::TestTask.new"}},
		{": ", tree{"Gemfile": "gem 'jekyll'"}},
		{"nothing", tree{"a.rb": ""}},
	} {
		d, ok, _ := detect(project(c.files))
		got := d.Framework + ": " + strings.Join(d.Command, " ")
		if !ok {
			got = "nothing"
		}
		if got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestImage(t *testing.T) {
	for want, files := range map[string]tree{
		"ruby:3.4-slim-bookworm":   {"Gemfile": "gemspec", "a.gemspec": `s.required_ruby_version = ">= 2.3"`},
		"ruby:4.0-slim-bookworm":   {"Gemfile": "gemspec", "a.gemspec": `s.required_ruby_version = [">= 4.0", "< 5"]`},
		"ruby:3.3-slim-bookworm":   {".ruby-version": "\ufeffruby-3.3.5\r\n"},
		"ruby:3.3.5-slim-bookworm": {".ruby-version": "3.3.5", "Gemfile": `ruby file: ".ruby-version"`},
		"ruby:3.2-slim-bookworm":   {"Gemfile": `ruby "~> 3.2.0"`},
		"ruby:3.1-slim-bookworm":   {"Gemfile": `ruby ">= 3"`, "Gemfile.lock": "RUBY VERSION\n   ruby 3.1.4p223\n"},
		"ruby:3.2.1-slim":          {"Gemfile": `ruby '3.2.1'`},
		"ruby:2.7-slim":            {".tool-versions": "ruby 2.7.8"},
		"":                         {".ruby-version": "2.3.0"},
	} {
		version, err := pinnedVersion(project(files))
		if (err != nil) != (want == "") || err == nil && baseImage(version) != want {
			t.Errorf("%v: got %q, %v; want %q", files, version, err, want)
		}
	}
}

func TestSelection(t *testing.T) {
	files := tree{"Gemfile": "gem 'rake'", "Rakefile": "RSpec::Core::RakeTask.new(:spec)", "spec/a_spec.rb": "", "lib/a.rb": ""}
	failure := spec.TestRef{File: "spec/a_spec.rb", Name: "A > .b > example at ./spec/a_spec.rb:3"}
	for want, r := range map[string]toolchain.Request{
		"bundle exec rake spec":           {},
		"bundle exec rspec --example=a b": {Name: "a b"},
		"rspec -I lib ./spec/a_spec.rb":   {Paths: []string{"spec/a_spec.rb"}, Command: []string{"sh", "-c", "rubocop && rspec -I lib spec"}},
		`bundle exec rspec --example-matches=\A\s*A(?: > |\s*)\.b\s*\z ./spec/a_spec.rb`: {Failed: []spec.TestRef{failure}},
		"bundle exec rspec ./spec/a_spec.rb":                                             {Failed: []spec.TestRef{failure, {File: "spec/a_spec.rb"}}},
		"bundle exec rspec":                                                              {Failed: []spec.TestRef{failure, {File: "spec/spec_helper.rb"}}},
		"":                                                                               {Command: []string{"make", "test"}, Name: "a"},
	} {
		r.Project = project(files)
		p, err := plan(r)
		if (err != nil) != (want == "") || err == nil && strings.Join(p.Test.Argv, " ") != want {
			t.Errorf("got %q, %v; want %s", p.Test.Argv, err, want)
		}
	}
}

func TestInstallReadsWhatBundlerLoads(t *testing.T) {
	files := tree{
		"Gemfile":      "gemspec\neval_gemfile 'gemfiles/tools'\nDir['plugins/*/Gemfile'].each { eval_gemfile _1 }",
		"Gemfile.lock": "", "gemfiles/tools": "", "plugins/a/Gemfile": "",
		"a.gemspec":      "require 'a/about'\ns.files = ['lib/a.rb']",
		"lib/a/about.rb": `File.read(File.expand_path("../../../VERSION", __FILE__))`, "VERSION": "",
		"gems/b/b.gemspec": "", "gems/b/lib/b/version.rb": "",
	}
	want := slices.Sorted(maps.Keys(files))
	maps.Copy(files, tree{"lib/a.rb": "", "gems/b/lib/b.rb": "", "spec/a_spec.rb": ""})
	p, err := plan(toolchain.Request{Project: project(files)})
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(p.Deps.Files)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
