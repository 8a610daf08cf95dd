# Process 1 of a row's namespaces, started by sandbox.ts as root. It lays out the paths that machine.ts names.
set -eu
clis=$1 product=$2 modules=$3 node=$4 script=$5 out=$6 trial=$7

ip link set lo up
hostname devbox

# Laid out elsewhere and then moved, since the checkout may itself be under /mnt.
stage=$out/stage
mkdir "$stage"
mount -t tmpfs none "$stage"
mkdir "$stage"/{cli,product,node_modules,bin,out}
touch "$stage/bin/node"
mount --bind -o ro "$clis" "$stage/cli"
mount --bind -o ro "$product" "$stage/product"
# The checkout's node_modules may be a link to somewhere that is hidden below. Node then looks one folder up.
mount --bind -o ro "$modules" "$stage/node_modules"
mount --bind -o ro "$node" "$stage/bin/node"
mount --bind "$out" "$stage/out"
install -m 644 "$script" "$stage/trial.mjs"
mount --move "$stage" /mnt
rmdir /mnt/out/stage
chown 1500:1500 /mnt/out

printf 'root:x:0:0::/root:/bin/sh\ndev:x:1500:1500::/home/dev:/bin/bash\n' >/mnt/passwd
mount --bind /mnt/passwd /etc/passwd
for dir in /home /root /tmp /run; do mount -t tmpfs none $dir; done
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
mount --bind /dev/pts/ptmx /dev/ptmx
install -d -o 1500 -g 1500 /home/dev /home/dev/shop
cd /home/dev/shop

setpriv --reuid 1500 --regid 1500 --clear-groups /mnt/bin/node /mnt/trial.mjs "$trial"
# Without a last command bash would exec the one above, and nothing would reap orphans.
exit
