// The client of this package, as the benchmark configures it.
const HOST = '127.0.0.1';
const USER = 'bench';

/**
 * The peers do not support spooling, so a job can disable it. By default, this client spools if the server does. The
 * package is loaded here, so that a case can time that too.
 */
const createCurrentClient = ({ port, spooling, proxy }) =>
  new (require('..').Client)({ host: HOST, port, user: USER, proxy, ...(spooling === false && { spooling }) });

module.exports = { HOST, USER, createCurrentClient };
