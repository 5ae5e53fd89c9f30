# frozen_string_literal: true

require 'rbconfig'

module GsdHook
  # Narrows a run of RSpec to the examples that were chosen.
  class Selection
    FILE = File.expand_path('../../run/selection.json', __dir__)
    # Another Ruby parses the file. Loading the json gem here could activate another version than the bundle has.
    PARSER = [RbConfig.ruby, '--disable-gems', '-rjson', '-e', 'print Marshal.dump(JSON.parse(ARGF.read))'].freeze

    # @param events [Events]
    # @return [Selection, nil] nil for the whole suite
    def self.read(events)
      return unless File.exist?(FILE)

      data = IO.popen({ 'RUBYOPT' => '-Eutf-8' }, [*PARSER, FILE], 'rb', &:read)
      new(Marshal.load(data), events) # rubocop:disable Security/MarshalLoad
    end

    # @param chosen [Hash{String => Object}] the selection as the watchdog writes it
    # @param events [Events]
    def initialize(chosen, events)
      @events = events
      @paths = chosen.fetch('paths', {}).transform_values(&:to_a)
      @pattern = chosen['pattern']
      @shard = chosen['shard']
      @unsplit = chosen.fetch('unsplit', []).to_h { |path| [path, []] }
      @except = chosen.fetch('except', []).to_h { |path| [path, []] }
    end

    # Makes RSpec drop what was not chosen, after it has applied the project's own filters.
    # @param configuration [RSpec::Core::Configuration]
    # @yieldparam example [RSpec::Core::Example]
    # @yieldreturn [Hash{Symbol => String}] its file and name
    # @return [void]
    def apply(configuration, &identify)
      selection = self
      configuration.define_singleton_method(:files_to_run) { super().select { |file| selection.load?(file) } }
      configuration.define_singleton_method(:fail_if_no_examples) { false }
      configuration.define_singleton_method(:load_spec_files) do
        selection.announce(files_to_run)
        super().tap { selection.waive_coverage }
      end
      configuration.filter_manager.define_singleton_method(:prune) do |examples|
        super(examples).select { |example| selection.example?(example, identify.call(example)) }
      end
    end

    # A shard loads all that the unsplit run would, since one file may define what another uses.
    # @param file [String]
    # @return [Boolean]
    def load?(file)
      path = File.expand_path(file)
      return @shard && @except.key?(path) if within?(path, @except)
      return chosen?(path) unless @shard

      @unsplit.empty? || within?(path, @unsplit)
    end

    # @return [Boolean] whether tests were chosen; if not, this container answers for the whole suite
    def partial?
      !@paths.empty? || !@pattern.nil?
    end

    # @param example [RSpec::Core::Example]
    # @param test [Hash{Symbol => String}]
    # @return [Boolean]
    def example?(example, test)
      return false if @pattern && !GsdHook.text(example.full_description).include?(@pattern)
      return false if within?(test[:file], @except)

      covers?(test[:file]) || @paths.fetch(test[:file], []).include?(test[:name])
    end

    # @param files [Array<String>]
    # @return [void]
    def announce(files)
      paths = files.map { |file| File.expand_path(file) }
      left, others = paths.partition { |path| @except.key?(path) }
      left.each_slice(1000) { |some| @events.write('left_files', files: some) }
      others.select { |path| chosen?(path) }.each_slice(1000) { |some| @events.write('runner_files', files: some) }
    end

    # Some of the examples cannot reach the coverage of all, which SimpleCov checks at exit.
    # @return [void]
    def waive_coverage
      return unless defined?(::SimpleCov) && (partial? || @shard)

      { minimum_coverage: 0, minimum_coverage_by_file: 0, maximum_coverage_drop: 100 }.each do |limit, percent|
        ::SimpleCov.public_send(limit, percent) if ::SimpleCov.respond_to?(limit)
      end
      @events.write('gate', text: 'the coverage threshold')
    end

    private

    # @param path [String]
    # @return [Boolean] whether any of a file's examples are chosen
    def chosen?(path)
      @paths.key?(path) || covers?(path)
    end

    # @param path [String]
    # @return [Boolean] whether all the examples of a file are chosen
    def covers?(path)
      @paths.empty? || within?(path, @paths)
    end

    # @param path [String]
    # @param paths [Hash{String => Array<String>}]
    # @return [Boolean] whether it or a folder above it is among the paths, with no names
    def within?(path, paths)
      path = File.dirname(path) until path == '/' || paths[path]&.empty?
      path != '/'
    end
  end
end
