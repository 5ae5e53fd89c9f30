# frozen_string_literal: true

# Reports RSpec's events to gsd.
module GsdHook
  # Appends one runner's events to the watchdog's file. It writes JSON itself, since
  # loading the json gem could activate another version than the project's bundle has.
  class Events
    FILE = File.expand_path('../../run/events', __dir__)
    MAX_FIELD = 256 * 1024
    # Fields are cut further if escapes make an event longer than this.
    MAX_EVENT = 2_000_000
    ESCAPED = /["\\\x00-\x1f]/.freeze

    def initialize
      @pid = Process.pid
      @runner = "rspec-#{@pid}"
      @file = File.open(FILE, 'ab')
    end

    # @param type [String]
    # @param fields [Hash{Symbol => Object}]
    # @return [void]
    def write(type, **fields)
      return unless Process.pid == @pid # a test's fork

      event = { type: type, runner: @runner, **fields }
      limit = MAX_FIELD
      limit /= 2 while (line = json(event, limit)).bytesize > MAX_EVENT
      @file.syswrite("#{line}\n")
    end

    # Lets the watchdog ask for the stack with SIGURG: tests rarely use it, and unhandled it does no harm.
    # @return [void]
    def offer_probe
      file = "/tmp/gsd-#{@runner}.stack"
      trap('URG') do
        frames = Thread.list.flat_map { |thread| thread.backtrace || [] }
        File.binwrite(file, frames.reject { |frame| frame.start_with?(__dir__) }.join("\n"))
      end
      ask = 'kill -s URG "$0" && until [ -s "$1" ]; do sleep 0.02; done && cat "$1"'
      write('probe', pid: @pid, argv: ['sh', '-c', ask, @pid.to_s, file])
    end

    private

    # @param value [Hash, Array, Numeric, String]
    # @param limit [Integer] the most bytes of a string
    # @return [String]
    def json(value, limit)
      case value
      when String then string(value, limit)
      when Hash then "{#{value.filter_map { |key, item| %("#{key}":#{json(item, limit)}) if item }.join(',')}}"
      when Array then "[#{value.map { |item| json(item, limit) }.join(',')}]"
      else value.to_s
      end
    end

    # @param text [String]
    # @param limit [Integer]
    # @return [String]
    def string(text, limit)
      text = GsdHook.text(text.byteslice(0, limit)) if text.bytesize > limit || !text.ascii_only?
      text = text.gsub(ESCAPED) { |char| format('\\u%04x', char.ord) } if ESCAPED.match?(text)
      %("#{text}")
    end
  end

  # @param value [#to_s]
  # @return [String] valid UTF-8
  def self.text(value)
    text = value.to_s
    text.ascii_only? ? text : String.new(text, encoding: Encoding::UTF_8).scrub
  end
end
