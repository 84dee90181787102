#!/bin/sh
# Debian's PostgreSQL or MariaDB on loopback, for the tests in Rust and Java and for the benchmark.
#
#   database.sh serve postgres|mariadb PORT DIRECTORY   becomes the server; the first call sets it up
#   database.sh sql   postgres|mariadb PORT DATABASE    runs the statements on its input
#
# The user is ferrymq with the password secret. It is no administrator, has the database ferrymq, and may
# create others whose names begin so. With server.pem and server.key in DIRECTORY, the server offers TLS.
set -eu
action=$1 engine=$2 port=$3 directory=$4 database=$4

postgres_programs() {
    find /usr/lib/postgresql -name initdb | sort -V | tail -n 1 | xargs dirname
}

serve_postgres() {
    PATH=$(postgres_programs):$PATH
    tls=off
    if [ -e server.key ]; then
        tls=on
        chmod 600 server.key
    fi
    # It refuses to run as root.
    set -- env
    if [ "$(id -u)" = 0 ]; then
        chown -R nobody .
        set -- setpriv --reuid=nobody --regid=nogroup --clear-groups
    fi
    if [ ! -e data ]; then
        "$@" initdb --no-sync --auth=scram-sha-256 --auth-local=trust --username=admin --encoding=UTF8 --locale=C data
        printf '%s\n' "CREATE ROLE ferrymq LOGIN CREATEDB PASSWORD 'secret'" 'CREATE DATABASE ferrymq OWNER ferrymq' |
            "$@" postgres --single -F -D data postgres
    fi
    exec "$@" postgres -D data -h 127.0.0.1 -p "$port" -k '' -c max_connections=300 \
        -c dynamic_shared_memory_type=mmap -c ssl=$tls -c ssl_cert_file=../server.pem -c ssl_key_file=../server.key
}

serve_mariadb() {
    set -- --no-defaults --datadir="$PWD/data" --user="$(id -un)" --innodb-log-file-size=32M
    if [ ! -e data ]; then
        mariadb-install-db "$@" --skip-test-db --skip-name-resolve --innodb-flush-log-at-trx-commit=0 --debug-no-sync
    fi
    cat > users.sql <<'SQL'
CREATE DATABASE IF NOT EXISTS ferrymq;
CREATE USER IF NOT EXISTS ferrymq IDENTIFIED BY 'secret';
GRANT ALL ON `ferrymq%`.* TO ferrymq;
SQL
    if [ -e server.key ]; then
        set -- "$@" --ssl-cert="$PWD/server.pem" --ssl-key="$PWD/server.key"
    fi
    exec /usr/sbin/mariadbd "$@" --bind-address=127.0.0.1 --port="$port" --socket="$PWD/socket" \
        --skip-name-resolve --max-connections=300 --init-file="$PWD/users.sql"
}

case $action-$engine in
serve-postgres) cd "$directory" && serve_postgres ;;
serve-mariadb) cd "$directory" && serve_mariadb ;;
sql-postgres)
    PGPASSWORD=secret exec "$(postgres_programs)/psql" -X -q -A -t -F "$(printf '\t')" -v ON_ERROR_STOP=1 \
        -h 127.0.0.1 -p "$port" -U ferrymq "$database"
    ;;
sql-mariadb)
    exec mariadb --no-defaults -B -N -n --default-character-set=utf8mb4 -h 127.0.0.1 -P "$port" -u ferrymq -psecret "$database"
    ;;
*) echo "unknown: $action $engine" >&2 && exit 2 ;;
esac
