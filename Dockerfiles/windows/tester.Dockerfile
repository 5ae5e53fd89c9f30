COPY --from=watchdog /out /opt/gsd
COPY hooks /opt/gsd/hooks
WORKDIR /opt/gsd
RUN ["C:\\opt\\gsd\\bin\\gsd-watchdog.exe", "setup"]
ENTRYPOINT ["C:\\opt\\gsd\\bin\\gsd-watchdog.exe"]
