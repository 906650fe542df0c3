# frozen_string_literal: true

module Fathom
  # Extends a framework's class of tests, to know which file each test belongs to.
  module Classes
    # The file of the project in which the class was first opened.
    attr_accessor :fathom_file #: String?

    #: (String?) -> bool
    def self.in_project?(file)
      return false if file.nil? || file.start_with?('<', '(', '-')

      path = File.expand_path(file, DIRECTORY)
      path.start_with?(ROOT) && !path.include?('/gems/')
    end

    #: (Class) -> void
    def inherited(subclass)
      subclass.fathom_file = caller_locations.map(&:path).find { |file| Classes.in_project?(file) }
      super
    end

    # A class can be opened again in another file. A test that it inherits or includes belongs to the class's own file.
    #: (String) -> String
    def fathom_path(test)
      method = instance_method(test) if method_defined?(test)
      file = method.source_location&.first if method&.owner == self
      file = fathom_file unless Classes.in_project?(file)
      file ? Fathom.relative(file) : ''
    end
  end
end
