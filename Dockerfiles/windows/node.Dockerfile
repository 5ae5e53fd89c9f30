FROM ${BASE}
ARG VERSION
# The golang image carries Git for Windows.
COPY --from=watchdog /git /git
COPY install-node.ps1 /opt/gsd/
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:\\opt\\gsd\\install-node.ps1"]
