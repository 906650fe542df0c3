# frozen_string_literal: true

# Makes test-unit run the tests that Fathom selected, and report each.

require_relative 'classes'
require 'test/unit/testsuite'

module Fathom
  # The hooks into test-unit.
  module Unit
    ASSERTIONS = Assertions.new('Test::Unit::Assertions', ::Test::Unit::TestCase,
                                ::Test::Unit::Assertions.instance_methods.grep(/\A(assert|refute|flunk)/))

    class << self
      attr_reader :report #: Report?
      attr_reader :chosen #: Hash[Integer, Place]?

      #: (Test::Unit::TestSuite) -> void
      def plan(suite)
        ENV['FATHOM_NESTED'] = '1'
        @report = Report.new('test-unit')
        @chosen = Fathom.choose(tests_in(suite).to_h { |test| [test.__id__, locate(test)] })
        narrow(suite)
        ASSERTIONS.check(@report)
      end

      #: (Place, Array[untyped]) -> void
      def finish(place, faults)
        failures = faults.select { |fault| %w[Failure Error].include?(fault.label) }
        state = faults.any? { |fault| %w[Omission Pending].include?(fault.label) } ? 'skipped' : 'passed'
        @report.emit(failures.empty? ? state : 'failed', place.id, place.path, output: failures.map(&:long_display).join("\n"))
      end

      private

      #: (untyped) -> Array[Test::Unit::TestCase]
      def tests_in(test)
        test.is_a?(::Test::Unit::TestSuite) ? test.tests.flat_map { |inner| tests_in(inner) } : [test]
      end

      #: (Test::Unit::TestCase) -> Place
      def locate(test)
        @report.place(test.class.fathom_path(test.method_name), [test.class.name.to_s, test.local_name])
      end

      #: (Test::Unit::TestSuite) -> void
      def narrow(suite)
        suite.tests.grep(::Test::Unit::TestSuite).each { |inner| narrow(inner) }
        suite.tests.select! { |test| test.is_a?(::Test::Unit::TestSuite) ? !test.tests.empty? : @chosen.key?(test.__id__) }
      end
    end

    # Stands before a suite's methods.
    module Suite
      #: (*untyped, **untyped) -> untyped
      def run(*, **)
        return super if Unit.report

        Unit.plan(self)
        result = super
        ASSERTIONS.check(Unit.report)
        result
      end
    end

    # Stands before a test's methods.
    module Case
      #: (untyped, **untyped) -> void
      def run(context, **)
        place = Unit.chosen&.[](__id__)
        return super unless place

        # Later versions pass the result inside a worker's context.
        faults = (context.respond_to?(:faults) ? context : context.result).faults
        earlier = faults.size
        Unit.report.emit('running', place.id, place.path)
        super
        Unit.finish(place, faults.drop(earlier))
      end
    end

    ::Test::Unit::TestCase.singleton_class.prepend(Classes)
    ::Test::Unit::TestCase.prepend(Case)
    ::Test::Unit::TestSuite.prepend(Suite)
  end
end
