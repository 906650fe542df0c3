# Add this job to .gitlab-ci.yml, and copy `check` to .ci/fathom-check.
# Set the variable CHECK_IMAGE to your runner image, with the project's toolchain and jq added.
fathom:
  image:
    name: $CHECK_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
    FATHOM_EMBEDDINGS: "off"
    REPORTS: /tmp/fathom
  script:
    # GitLab's helper makes the checkout as another user.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    - .ci/fathom-check "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  after_script:
    - cp -R "$REPORTS" fathom-reports
  artifacts:
    when: always
    paths: [fathom-reports]
