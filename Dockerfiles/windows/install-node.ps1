# Installs the latest release of the Node major in VERSION, and puts Node and git on PATH.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
[Net.ServicePointManager]::SecurityProtocol = 'Tls12'

[string] $release = "https://nodejs.org/dist/latest-v$($env:VERSION).x"
[string] $sums = Join-Path $env:TEMP 'node-sums.txt'
[string] $zip = Join-Path $env:TEMP 'node.zip'

Invoke-WebRequest -UseBasicParsing "$release/SHASUMS256.txt" -OutFile $sums
if (-not ((Get-Content -Raw $sums) -match '([0-9a-f]{64})\s+(node-v[\d.]+-win-x64)\.zip')) {
    throw "$release has no build for 64-bit Windows"
}
[string] $sum = $Matches[1]
[string] $name = $Matches[2]

Invoke-WebRequest -UseBasicParsing "$release/$name.zip" -OutFile $zip
if ((Get-FileHash -Algorithm SHA256 $zip).Hash -ne $sum) {
    throw "$name.zip does not match its checksum"
}
Expand-Archive $zip -DestinationPath C:\
Rename-Item "C:\$name" nodejs
Remove-Item $sums, $zip

# ENV cannot add to PATH, which Windows keeps in the registry.
[string] $path = [Environment]::GetEnvironmentVariable('PATH', 'Machine')
[Environment]::SetEnvironmentVariable('PATH', "C:\nodejs;C:\git\cmd;$path", 'Machine')
