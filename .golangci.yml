version: "2"

# `make lint` adds the build tags of the headers that it finds, and `devices`.
run:
  tests: true

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - mirror
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Results go through a buffer whose flush is checked; a lost diagnostic has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: file-length-limit
          arguments: [{max: 600}]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    generated: strict
    rules:
      # What is written is closed by a checked call; a deferred one only releases.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      # cgo's own pointer checks compare a value with itself.
      - linters: [gocritic]
        text: dupSubExpr
        source: '\bC\.'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
