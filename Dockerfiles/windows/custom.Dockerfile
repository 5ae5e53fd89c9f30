FROM ${BASE}
USER ContainerAdministrator
