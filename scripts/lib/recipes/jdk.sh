# shellcheck shell=bash
# conda-forge's OpenJDK, which trusts this machine's certificates.
major=$1

/tmp/micromamba create -y -c conda-forge -p /opt/jdk "openjdk=$major"
mkdir -p /opt/java
ln -s /opt/jdk/lib/jvm /opt/java/openjdk

apt-get update
apt-get install -y --no-install-recommends p11-kit
rm -rf /var/lib/apt/lists/*
trust extract --overwrite --format=java-cacerts --filter=ca-anchors --purpose=server-auth /tmp/cacerts
cp --remove-destination /tmp/cacerts /opt/java/openjdk/lib/security/cacerts
chmod a+r /opt/java/openjdk/lib/security/cacerts
