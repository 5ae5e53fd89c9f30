COPY --from=watchdog /out /opt/gsd
COPY hooks /opt/gsd/hooks
RUN ["/opt/gsd/bin/gsd-watchdog", "setup"]
ENTRYPOINT ["/opt/gsd/bin/gsd-watchdog"]
