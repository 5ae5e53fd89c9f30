# shellcheck shell=bash
# conda-forge's Maven or Gradle, in the folder where the official image has it.
package=$1 program=$2 home=$3

/tmp/micromamba create -y -c conda-forge -p "/opt/conda-$package" --no-deps "$package"
launcher=$(readlink -f "/opt/conda-$package/bin/$program")
ln -s "${launcher%/bin/*}" "$home"
ln -s "$launcher" /usr/bin/
