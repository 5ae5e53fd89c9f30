ARG BASE
FROM golang:1.26-windowsservercore-ltsc2022 AS watchdog
LABEL sh.gsd-test.kind=builder
COPY src /src
WORKDIR /src
ENV CGO_ENABLED=0 GOTOOLCHAIN=local GOFLAGS=-trimpath
RUN go build -o C:/out/bin/gsd-watchdog.exe ./cmd/gsd-watchdog
