FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# cgo and the race detector need a C compiler.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps make g++
