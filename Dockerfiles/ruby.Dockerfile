FROM ${BASE}
COPY install-packages.sh /opt/gsd/
# Native gems need a compiler. Most bundles build psych, which needs libyaml.
RUN sh /opt/gsd/install-packages.sh ca-certificates git procps make g++ patch pkg-config libyaml-dev
