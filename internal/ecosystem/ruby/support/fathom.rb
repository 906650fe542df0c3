# frozen_string_literal: true

# Makes RSpec run the examples that Fathom selected, to the end, and report each.

require 'json'

# Fathom's reporter and selection.
module Fathom
  SELECTION = JSON.parse(File.read(File.join(ENV.fetch('FATHOM_SUPPORT'), 'selection.json'), encoding: 'UTF-8'))
  ONLY = SELECTION['only'] || []
  SKIP = SELECTION['skip'] || []
  ROOT = "#{ENV.fetch('FATHOM_ROOT')}/"
  DIRECTORY = Dir.pwd

  #: (String) -> String
  def self.relative(file)
    File.expand_path(file, DIRECTORY).delete_prefix(ROOT)
  end

  # Writes each event at once, so that it outlives a crash.
  class Report
    # The file that is being loaded, if one is.
    attr_accessor :loading #: String?

    #: () -> void
    def initialize
      @file = File.open(File.join(ENV.fetch('FATHOM_REPORTS'), "fathom-events.#{Process.pid}-#{Time.now.to_f}"), 'a')
      @file.sync = true
      @ids = {}.compare_by_identity
    end

    #: (String, String, String, ?output: String, ?group: bool) -> void
    def emit(state, id, path, output: '', group: false)
      id, output = [id, output[0, 8000]].map { |text| text.dup.force_encoding('UTF-8').scrub }
      @file.write("#{JSON.generate(runner: 'rspec', state: state, id: id, path: path, output: output, group: group)}\n")
    end

    # Names the examples in the order of their files, which holds whatever order they run in.
    #: (RSpec::Core::World) -> void
    def plan(world)
      seen = Hash.new(0)
      world.all_examples.each do |example|
        titles = example.example_group.parent_groups.reverse.map(&:description)
        titles << (example.metadata[:description].to_s.empty? ? '(unnamed)' : example.metadata[:description])
        id = "#{path(example)}::#{titles.join(' > ').gsub(/0x\h{8,}/, '0x')}"
        @ids[example] = (seen[id] += 1) > 1 ? "#{id} ##{seen[id]}" : id
      end
      world.example_groups.flat_map(&:descendants).each do |group|
        group.filtered_examples.reject! { |example| SKIP.include?(@ids[example]) }
        group.filtered_examples.each { |example| tell('planned', example) }
      end
    end

    #: (RSpec::Core::Notifications::ExampleNotification) -> void
    def example_started(notification)
      tell('running', notification.example)
    end

    #: (RSpec::Core::Notifications::ExampleNotification) -> void
    def example_passed(notification)
      tell(RSpec.configuration.dry_run? ? 'skipped' : 'passed', notification.example)
    end

    #: (RSpec::Core::Notifications::ExampleNotification) -> void
    def example_pending(notification)
      tell('skipped', notification.example)
    end

    #: (RSpec::Core::Notifications::FailedExampleNotification) -> void
    def example_failed(notification)
      tell('failed', notification.example, notification.fully_formatted(1))
    end

    private

    #: (RSpec::Core::Example) -> String
    def path(example)
      Fathom.relative(example.metadata[:rerun_file_path])
    end

    #: (String, RSpec::Core::Example, ?String) -> void
    def tell(state, example, output = '')
      emit(state, @ids[example], path(example), output: output) if @ids.key?(example)
    end
  end

  # Loads the selected files, each whatever becomes of the others.
  module Configuration
    #: () -> nil
    def fail_fast; end

    #: () -> Array[String]
    def files_to_run
      super.select do |file|
        name = Fathom.relative(file)
        !SKIP.include?(name) && (ONLY.empty? || ONLY.include?(name))
      end
    end

    #: () -> void
    def load_spec_files
      super
      REPORT.plan(world) unless world.wants_to_quit
      reporter.register_listener(REPORT, :example_started, :example_passed, :example_pending, :example_failed)
    end

    private

    #: (Symbol, String) -> void
    def load_file_handling_errors(method, file)
      return super unless method == :load

      name = REPORT.loading = Fathom.relative(file)
      REPORT.emit('running', name, name, group: true)
      super
      REPORT.emit('dropped', name, name, group: true)
      REPORT.loading = nil
      world.wants_to_quit = false
    end
  end

  # Reports an error outside of examples.
  module Reporter
    #: (Exception, String) -> void
    def notify_non_example_exception(error, context)
      output = [context, "#{error.class}: #{error.message}", *error.backtrace&.grep(/\A#{Regexp.escape(ROOT)}/)].join("\n")
      file = REPORT.loading
      REPORT.emit('broken', file || 'rspec', file || '', output: output, group: true)
      super
    end
  end

  unless ENV.key?('FATHOM_NESTED')
    ENV['FATHOM_NESTED'] = '1'
    REPORT = Report.new
    # A helper that .rspec names is loaded before this file.
    REPORT.emit('broken', 'rspec', '', group: true) if RSpec.world.wants_to_quit
    RSpec::Core::Configuration.prepend(Configuration)
    RSpec::Core::Reporter.prepend(Reporter)
  end
end
