/** The version of every stored format: run logs, fleet logs and queued jobs. */
export const FORMAT = 1;

/** An id is used as a folder's name, so it may not be `.` or `..`. */
export const ID_PATTERN = /^(?!\.+$)[\w.-]{1,200}$/;
