ARG BASE
FROM golang:1.26-alpine AS watchdog
LABEL sh.gsd-test.kind=builder
COPY src /src
WORKDIR /src
ENV CGO_ENABLED=0 GOTOOLCHAIN=local GOFLAGS=-trimpath GOCACHE=/tmp/go
RUN go build -ldflags=-s -o /out/bin/ ./cmd/gsd-watchdog \
 && for hook in $(find . -path '*/hook/main.go' | cut -d/ -f4); do \
      go build -ldflags=-s -o "/out/hooks/$hook/hook" "./internal/framework/$hook/hook" || exit; \
    done \
 && rm -rf /tmp/go
