# frozen_string_literal: true

# Ruby loads this into every process of the test leg. It waits for RSpec's runner to be
# defined, and so is in place before the project's spec_helper can fail or exit.

TracePoint.new(:end) do |trace|
  next unless trace.path.end_with?('/rspec/core/runner.rb')

  trace.disable
  require_relative 'run'
  RSpec::Core::Runner.prepend(GsdHook::Runner)
end.enable
