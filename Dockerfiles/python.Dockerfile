FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# Packages with no wheel need make and g++.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps make g++
