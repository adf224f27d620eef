version: 2
updates:
  - package-ecosystem: cargo
    directory: /
    schedule:
      interval: weekly
    # OpenSSL comes from openssl-src, which is an indirect dependency.
    allow:
      - dependency-type: all
    groups:
      openssl:
        patterns: ['openssl*']
      crates:
        patterns: ['*']
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: weekly
    groups:
      packages:
        patterns: ['*']
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
