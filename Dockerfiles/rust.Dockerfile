FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# Build scripts often compile C or C++.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps make g++
