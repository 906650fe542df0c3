# frozen_string_literal: true

# Loaded into every Ruby process. It attaches the reporters of Minitest and test-unit once those are defined, and
# keeps a test file that does not load from hiding the others.

return if ENV.key?('FATHOM_NESTED') || !ENV.key?('FATHOM_ROOT')

require_relative 'report'

module Fathom
  # Stands before Kernel#require for the loaders of Rake, Rails and `ruby -e`.
  module Loader
    CALLERS = %r{\A-e\z|/rake_test_loader\.rb\z|/rails/test_unit/runner\.rb\z|/minitest/(path_expander|sprint)\.rb\z}
    DECLARES_TESTS = /^\s*(def test_|(test|it|describe|should)[ (]+["'A-Z])/

    class << self
      attr_accessor :failed #: bool?

      # Returns the path of a file that declares tests, and nil for any other feature.
      #: (String) -> String?
      def test_file(feature)
        file = File.expand_path(feature.end_with?('.rb') ? feature : "#{feature}.rb")
        Fathom.relative(file) if file.start_with?(ROOT) && File.file?(file) && File.binread(file).match?(DECLARES_TESTS)
      end

      #: () -> Report
      def report
        @report ||= Report.new('minitest')
      end

      #: (String) { () -> bool } -> bool
      def guard(path)
        return false if SKIP.include?(path)

        report.emit('running', path, path, group: true)
        loaded = yield
        report.emit('dropped', path, path, group: true)
        loaded
      rescue ScriptError, StandardError => e
        warn e.full_message
        broken(path, e)
        false
      end

      #: (String, Exception) -> void
      def broken(path, error)
        selected = Fathom.selected_file?(path)
        report.emit(selected ? 'broken' : 'dropped', path, path, output: Fathom.describe_error(error), group: true)
        @failed ||= selected
      end
    end

    private

    #: (String) -> bool
    def require(feature)
      path = Loader.test_file(feature.to_s) if caller_locations(1, 1).first&.path&.match?(CALLERS)
      path ? Loader.guard(path) { super(feature) } : super(feature)
    end
  end

  # The reporter for each class that a framework's tests inherit from.
  REPORTERS = { 'Minitest::Test' => 'minitest', 'Test::Unit::TestCase' => 'test_unit' }.freeze
  NAME = Module.instance_method(:name)

  waiting = REPORTERS.dup
  TracePoint.new(:end) do |point|
    next unless point.path.end_with?('/minitest/test.rb', '/test/unit/testcase.rb')

    reporter = waiting.delete(NAME.bind(point.self).call)
    require_relative reporter if reporter
  end.enable

  Object.prepend(Loader)

  # This runs after the frameworks' own handlers, which run the tests.
  script = $PROGRAM_NAME
  at_exit do
    error = $!
    path = Loader.test_file(script) if error.is_a?(ScriptError) || error.is_a?(StandardError)
    Loader.broken(path, error) if path
    exit 1 if Loader.failed && (error.nil? || (error.is_a?(SystemExit) && error.success?))
  end
end
