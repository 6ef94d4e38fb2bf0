# `goreleaser release --snapshot --clean` writes every package to dist/, and publishes nothing.
version: 2
project_name: comfysmith
snapshot:
  version_template: 0.1.0
builds:
  - &program
    id: comfysmith
    main: ./cmd/comfysmith
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X comfysmith/internal/base/version.Number={{ .Version }}"]
    hooks:
      post: go run ./packaging/wheel "{{ .Path }}" {{ .Os }} {{ .Arch }} {{ .Version }} dist
  - <<: *program
    id: comfyui-skill
    main: ./cmd/comfyui-skill
    binary: comfyui-skill
    hooks: {}
archives:
  - id: program
    files: [LICENSE, README.md, SKILL.md, docs, examples]
    format_overrides:
      - {goos: windows, formats: [zip]}
  - id: pack
    ids: [comfysmith]
    name_template: "comfysmith-pack_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [zip]
    wrap_in_directory: comfysmith
    files:
      - LICENSE
      - {src: "internal/surface/pack/comfysmith/*.{py,toml,md}", strip_parent: true}
      - {src: "internal/surface/pack/comfysmith/web/*", dst: web, strip_parent: true}
checksum:
  extra_files:
    - glob: dist/*.whl
changelog:
  disable: true
release:
  disable: true
