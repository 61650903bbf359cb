// A hub may stand anywhere, so it is told in which zone to show times and to divide days.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `threadkeep-zone=${zone}; path=/; max-age=31536000; samesite=lax`;
